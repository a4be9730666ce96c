from django.contrib.auth.views import LogoutView
from django.urls import path

from core.accounts import pages

urlpatterns = [
    path("sign-in/", pages.SignIn.as_view(), name="login"),
    path("sign-out/", LogoutView.as_view(), name="logout"),
    path("session/", pages.session, name="session"),
    path("account/", pages.account, name="account"),
    path("account/password/", pages.password, name="password"),
    path("account/two-factor/", pages.set_up_two_factor, name="two-factor"),
    path("account/two-factor/off/", pages.end_two_factor, name="two-factor-off"),
    path("tokens/<int:pk>/revoke/", pages.revoke, name="revoke-token"),
]
