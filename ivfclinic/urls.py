from django.apps import apps
from django.urls import include, path
from django.utils.module_loading import autodiscover_modules, module_has_submodule

from ivfclinic.health import health

autodiscover_modules("panels")

WITH_PAGES = [
    app.name
    for app in apps.get_app_configs()
    if app.name.startswith("apps.") and module_has_submodule(app.module, "urls")
]

urlpatterns = [path("health/", health, name="health"), *(path("", include(f"{app}.urls")) for app in WITH_PAGES)]

handler500 = "apps.clinic.failures.failure"
