from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from core.models import Token, User


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = User.objects.filter(tokens__digest=Token.digest_of(key), is_active=True).first()
        if not user:
            raise AuthenticationFailed("The token is unknown or revoked.")
        return user, None
