from django.db.models import QuerySet
from rest_framework import mixins, serializers

from core.accounts.tokens import revoke_token
from core.api.access import CohortViewSet
from core.models import Token


class TokenSerializer(serializers.ModelSerializer[Token]):
    is_this_one = serializers.SerializerMethodField(help_text="Whether this call came with it.")

    class Meta:
        model = Token
        fields = ["id", "created_at", "expires_at", "used_at", "is_this_one"]

    def get_is_this_one(self, token: Token) -> bool:
        return bool(token == self.context["request"].auth)


class Tokens(mixins.ListModelMixin, mixins.DestroyModelMixin, CohortViewSet):
    """The caller's own API tokens. Deleting one revokes it."""

    serializer_class = TokenSerializer

    def get_queryset(self) -> QuerySet[Token]:
        return Token.objects.filter(user=self.user.pk or 0)

    def perform_destroy(self, instance: Token) -> None:
        revoke_token(by=self.user, token=instance)
