from allauth.account import views as account
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.totp import views as totp
from django.urls import path

from apps.clinic.access import PUBLIC, SIGNED_IN, allow
from apps.clinic.signin import views

# Of allauth's pages only these exist: there is no sign-up, and an administrator resets passwords.
urlpatterns = [
    path("sign-in/", allow(PUBLIC)(views.SignIn.as_view()), name="account_login"),
    path("sign-in/inactive/", allow(PUBLIC)(account.AccountInactiveView.as_view()), name="account_inactive"),
    path("sign-out/", allow(PUBLIC)(account.LogoutView.as_view()), name="account_logout"),
    path("sign-in/code/", views.enter_code, name="mfa_authenticate"),
    path("sign-in/provider/", views.go_to_provider, name="go_to_provider"),
    path("sign-in/provider/answer/", views.provider_answer, name="provider_answer"),
    path("account/link/", views.link_provider, name="link_provider"),
    path("session/", views.session, name="session"),
    path("session/again/", views.signed_in_again, name="signed_in_again"),
    path("account/", allow(SIGNED_IN)(mfa.IndexView.as_view()), name="mfa_index"),
    path("account/confirm/", allow(SIGNED_IN)(account.ReauthenticateView.as_view()), name="account_reauthenticate"),
    path("account/confirm/code/", allow(SIGNED_IN)(mfa.ReauthenticateView.as_view()), name="mfa_reauthenticate"),
    path("account/app/", allow(SIGNED_IN)(totp.ActivateTOTPView.as_view()), name="mfa_activate_totp"),
    path("account/app/remove/", allow(SIGNED_IN)(totp.DeactivateTOTPView.as_view()), name="mfa_deactivate_totp"),
    path("account/codes/", allow(SIGNED_IN)(codes.ViewRecoveryCodesView.as_view()), name="mfa_view_recovery_codes"),
    path(
        "account/codes/new/",
        allow(SIGNED_IN)(codes.GenerateRecoveryCodesView.as_view()),
        name="mfa_generate_recovery_codes",
    ),
    path("account/password/", allow(SIGNED_IN)(account.PasswordChangeView.as_view()), name="account_change_password"),
]
