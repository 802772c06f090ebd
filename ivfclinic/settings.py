import gc
import os
from pathlib import Path

from csp.constants import NONE, SELF

from ivfclinic import data_folder, environment

# The matrices here are small. A second BLAS thread only spins, and slows a fit fivefold on a busy machine.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A history is many small rows with no cycles among them. Collecting every 700 objects adds a third to reading it.
gc.set_threshold(100_000)

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
DATA = data_folder.locate()
SCRATCH = DATA / "scratch"
SIMULATED = data_folder.is_demo(DATA)

SECRET_KEY = environment.secret() or data_folder.secret(DATA)
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL := environment.public_url():
    ALLOWED_HOSTS.append(PUBLIC_URL.netloc.lower().removesuffix(f":{PUBLIC_URL.port}"))
    CSRF_TRUSTED_ORIGINS = [f"https://{PUBLIC_URL.netloc}"]
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_URL.netloc
    SECURE_REDIRECT_EXEMPT = ["^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
else:
    # These four ask for TLS. With no public address the server will not listen on a network, so nothing crosses one.
    SILENCED_SYSTEM_CHECKS = ["security.W004", "security.W008", "security.W012", "security.W016"]
ROOT_URLCONF = "ivfclinic.urls"

INSTALLED_APPS = [
    "ivfclinic",
    "apps.backups",
    "apps.privacy",
    "apps.demo",
    "apps.api",
    "apps.inbox",
    "apps.dashboard",
    "apps.imports",
    "apps.forecast",
    "apps.planning",
    "apps.chance",
    "apps.dosing",
    "apps.stimulation",
    "apps.tvus",
    "apps.learning",
    "apps.embryos",
    "apps.cycles",
    "apps.patients",
    "apps.jobs",
    "apps.clinic",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",  # even without single sign-on, so that every installation has the same tables
    "django_htmx",
    "drf_spectacular_sidecar",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "apps.api.middleware.ApiMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "apps.clinic.access.RoleMiddleware",
    "apps.clinic.sources.forms_door",
    "ivfclinic.plumbing.once.middleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.contrib.humanize.templatetags.humanize", "apps.clinic.wording"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "apps.clinic.pages.Renderer"

DATABASES = {"default": environment.database(DATA)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STORAGES = {
    "default": environment.store(DATA),
    "staticfiles": {"BACKEND": "ivfclinic.plumbing.static.StaticFiles"},
}
FILE_UPLOAD_TEMP_DIR = SCRATCH
FILE_UPLOAD_PERMISSIONS, FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o600, 0o700
# Every web process shares the sign-in throttle. It is not in Redis, so that signing in works without the broker.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "clinic_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

AUTH_USER_MODEL = "clinic.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "apps.clinic.signin.passwords.IsNewValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "today"
ACCOUNT_ADAPTER = "apps.clinic.signin.adapter.Adapter"
ACCOUNT_AUTHENTICATED_LOGIN_REDIRECTS = False  # or a sign-in that awaits its code would hold the browser
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = False
# By username alone. A clinic's users may all arrive from one address at once, and must not lock each other out.
ACCOUNT_RATE_LIMITS = {"login": None, "login_failed": "5/5m/key"}
MFA_ADAPTER = "apps.clinic.signin.second_factor.Adapter"
MFA_FORMS = {
    "authenticate": "apps.clinic.signin.forms.SignInCodeForm",
    "reauthenticate": "apps.clinic.signin.forms.ConfirmingCodeForm",
    "activate_totp": "apps.clinic.signin.forms.EnrolmentForm",
}
MFA_TOTP_ISSUER = "ivfclinic (simulated)" if SIMULATED else "ivfclinic"
MFA_TOTP_TOLERANCE = 1  # a code that turned over while it was being typed
MFA_RECOVERY_CODES_SHOW_ONCE = True
SECOND_FACTOR_REQUIRED = environment.second_factor_is_required(default=bool(PUBLIC_URL))
SINGLE_SIGN_ON = None if SIMULATED else environment.single_sign_on()
SOCIALACCOUNT_ADAPTER = "apps.clinic.signin.provider.Adapter"
IDLE_MINUTES = environment.idle_minutes()
SESSION_COOKIE_AGE = 12 * 60 * 60
SESSION_EXPIRE_AT_BROWSER_CLOSE = CSRF_COOKIE_HTTPONLY = True
# Browsers share cookies between ports, so the demo's have other names than the clinic's.
SESSION_COOKIE_NAME = "ivfclinic_demo" if SIMULATED else "ivfclinic"
CSRF_COOKIE_NAME = f"{SESSION_COOKIE_NAME}_csrf"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "form-action": [SELF],
        "object-src": [NONE],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # the mapping of a wide sheet

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["apps.api.access.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["apps.api.access.HasRole"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["apps.api.rendering.JsonRenderer"],
    "DEFAULT_SCHEMA_CLASS": "apps.api.schema.AutoSchema",
    "EXCEPTION_HANDLER": "apps.api.errors.answer_for",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "ivfclinic",
    "DESCRIPTION": "The clinic's records and advice, under the same roles, checks and audit as its pages.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_PATCH": False,
    "POSTPROCESSING_HOOKS": [],  # choices stay beside their field
}

LANGUAGE_CODE = "en-gb"
TIME_ZONE = environment.time_zone()
FORMAT_MODULE_PATH = "ivfclinic.formats"

STATIC_URL = "static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

# The demo must never take what was meant for the clinic.
FEEDS = environment.Feeds() if SIMULATED else environment.feeds(DATA)

JOB_SECONDS = 3600
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, object]
if REDIS_URL := environment.redis_url():
    CELERY_BROKER_URL = REDIS_URL
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "visibility_timeout": JOB_SECONDS + 120,
        "socket_connect_timeout": 1,
        "socket_timeout": environment.CONNECT_SECONDS,
        "global_keyprefix": "ivfclinic:",
    }
    # Together, these keep a busy worker from holding a job that an idle one could take.
    CELERY_WORKER_PREFETCH_MULTIPLIER, CELERY_TASK_ACKS_LATE = 1, True
else:
    # The embedded queue has a file of its own, so that polling it never waits for the clinic's database.
    CELERY_BROKER_URL = f"embedded+sqlite:///{DATA / 'queue.sqlite3'}"
    CELERY_BROKER_TRANSPORT_OPTIONS = {}
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_POOL = "threads"  # each only waits for its job's own process
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_TASK_QUEUES: dict[str, dict[str, str]] = {queue: {"routing_key": queue} for queue in ("tracking", "training")}
CELERY_TASK_DEFAULT_QUEUE = "training"
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_TASK_IGNORE_RESULT = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"private": {"()": "ivfclinic.logs.PrivateFormatter", "fmt": "%(asctime)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "private"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
