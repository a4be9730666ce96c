from datetime import timedelta

from django.utils import timezone
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from core.models import Token, User

# On SQLite each write takes the one lock.
USE_NOTED_EVERY = timedelta(minutes=10)


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        known = Token.objects.filter(digest=Token.digest_of(key), user__is_active=True)
        if not (token := known.select_related("user").first()):
            raise AuthenticationFailed("The token is unknown or revoked.")
        if token.has_expired:
            raise AuthenticationFailed(
                f"The token expired on {token.expires_at:%Y-%m-%d}. Ask an admin for a new one."
            )
        now = timezone.now()
        if not token.used_at or now - token.used_at > USE_NOTED_EVERY:
            Token.objects.filter(pk=token.pk).update(used_at=now)
        return token.user, token
