"""A file as the answer to a request."""

from io import BytesIO

from django.http import FileResponse


def download(name: str, data: bytes) -> FileResponse:
    return FileResponse(BytesIO(data), as_attachment=True, filename=name)
