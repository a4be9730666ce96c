FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY requirements.txt /source/
RUN pip install --requirement /source/requirements.txt
COPY . /source/
RUN pip install --no-deps /source && useradd --uid 10001 --create-home ews

USER 10001
WORKDIR /home/ews
EXPOSE 8000
CMD ["ews", "serve", "--host", "0.0.0.0"]
