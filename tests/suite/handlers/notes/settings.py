SECRET_KEY = "for tests"
ROOT_URLCONF = "notes.views"
INSTALLED_APPS = ["notes"]
MIDDLEWARE = ["django.contrib.messages.middleware.MessageMiddleware"]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
USE_TZ = True
