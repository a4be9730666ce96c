"""Everything a site may change is an environment variable; docs/operations.md lists them."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any

import environ

from ews_project.data_folder import open_data_folder
from ews_project.environment import address, amount, choice, switch

env = environ.Env()
BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR, SECRET_KEY = open_data_folder()
if not os.access(BASE_DIR, os.W_OK):
    os.environ.setdefault("NUMBA_CACHE_DIR", str(DATA_DIR / "compiled"))

DEBUG = switch("EWS_DEBUG")
ALLOWED_HOSTS = [
    host.strip() for host in env.list("EWS_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
]
if switch("EWS_HTTPS"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "ews_project",
    "alerts",
    "rules",
    "evaluation",
    "patients",
    "core",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "csp",
    "django_htmx",
    "django_otp",
    "django_otp.plugins.otp_static",
    "django_otp.plugins.otp_totp",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "core.serving.answer_probes",
    "core.serving.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "core.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "ews_project.urls"
WSGI_APPLICATION = "ews_project.wsgi.application"
FORM_RENDERER = "core.forms.Renderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "core.formats",
                "core.tags",
                "evaluation.wording",
                "alerts.wording",
                "alerts.chores",
                "alerts.pages.navigation",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "alerts.pages.worklist.on_every_page",
            ],
        },
    }
]
STATIC_URL = "static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "ews_project.formats"

DATABASES: dict[str, dict[str, Any]] = {
    "default": env.db()
    if address("DATABASE_URL", ["postgres", "postgresql", "sqlite"])
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "ews.sqlite3"}
}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # Without IMMEDIATE, a save that meets an import fails instead of waiting.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 120,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-64000; PRAGMA secure_delete=1",
    }
else:
    # A server that has vanished must become an error, not a page that hangs.
    _patience = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
    DATABASES["default"]["OPTIONS"] = _patience | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = address("REDIS_URL", ["redis", "rediss", "redis+socket"])
CELERY_BROKER_URL = REDIS_URL or "memory://"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5}
    if REDIS_URL
    else {"polling_interval": 0.05}
)
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# Otherwise a busy worker takes the next job too, while another stands idle.
CELERY_TASK_ACKS_LATE = bool(REDIS_URL)
CELERY_TASK_DEFAULT_QUEUE = "learning"
CELERY_TASK_ROUTES = {
    "patients.*": "imports",
    "*.compare_models": "analyses",
    "*.select_groups": "analyses",
}
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
JOB_LOST_SECONDS = amount("EWS_JOB_LOST_SECONDS", 45, least=1, most=24 * 3600)

SITE_URL = env.str("EWS_URL", default="http://localhost:8000").rstrip("/")
EMAIL_URL = address("EWS_EMAIL_URL", env.EMAIL_SCHEMES)
if EMAIL_URL:
    vars().update(env.email_url("EWS_EMAIL_URL"))
DEFAULT_FROM_EMAIL = env.str("EWS_EMAIL_FROM", default="ews@localhost")

AUTH_USER_MODEL = "core.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "core.accounts.signing_in.Backend",
]
IDLE_SECONDS = 60 * amount("EWS_IDLE_MINUTES", 30, least=0.01, most=24 * 60)
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
REQUIRE_TWO_FACTOR = switch("EWS_REQUIRE_TWO_FACTOR")
OTP_TOTP_ISSUER = "Early warning"
# Wrong codes count as failed sign-ins. django-otp's own delay would double without end.
OTP_TOTP_THROTTLE_FACTOR = OTP_STATIC_THROTTLE_FACTOR = 0
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS = ["axes.W006"]  # It asks for a count by address, which a ward shares.
AXES_USERNAME_CALLABLE = "core.accounts.throttling.counter_of"
AXES_LOCKOUT_CALLABLE = "core.accounts.pages.locked_out"
AXES_SENSITIVE_PARAMETERS = [
    "username",
    "ip_address",
    "code",
    "new_code",
    "new_password1",
    "new_password2",
]
AXES_DISABLE_ACCESS_LOG = True  # The audit trail has it.
AXES_ENABLE_ADMIN = False
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **{name: ["'none'"] for name in ("default-src", "base-uri", "frame-ancestors")},
        **{name: ["'self'"] for name in ("script-src", "style-src", "connect-src", "form-action")},
        "img-src": ["'self'", "data:"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "core.api.tokens.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "DEFAULT_METADATA_CLASS": None,  # OPTIONS would describe calls to roles that may not make them.
    "DEFAULT_SCHEMA_CLASS": "core.api.schema.Schema",
    "EXCEPTION_HANDLER": "core.api.errors.answer_error",
    "PAGE_SIZE": 100,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Early warning system",
    "DESCRIPTION": "Cohorts, studies, learning, rule review and live alerts.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "ENUM_NAME_OVERRIDES": {
        "AlertState": "alerts.models.Alert.State",
        "AlertOutcome": "alerts.models.Outcome",
        "ComparedModel": "rules.api.comparisons.MODEL_NAMES",
        "Consequence": "alerts.api.serializers.LEVELS",
        "RuleSetState": "rules.models.State",
        "JobStatus": "core.models.Job.Status",
        "RuleStatus": "rules.models.Status",
    },
}

LOG_LEVEL = choice("EWS_LOG_LEVEL", ["debug", "info", "warning", "error", "critical"], "warning")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "core.logs.JsonLines"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "core": {"level": LOG_LEVEL.upper()},
        **{name: {"level": "ERROR"} for name in ("django", "kombu", "waitress.queue")},
    },
}
