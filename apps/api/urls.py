from django.urls import path

from apps.api import views

urlpatterns = [
    path("api/", views.reference, name="api_reference"),
    path("api/tokens/", views.tokens, name="tokens"),
    path("api/tokens/<int:pk>/revoke/", views.revoke, name="revoke_token"),
    path("api/tokens/<int:pk>/disown/", views.revoke_own, name="revoke_own_token"),
]
