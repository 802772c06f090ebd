"""The product's own settings, on a data folder that is thrown away. With `DATABASE_URL`, on new databases there."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from django.conf import global_settings

from tests.installation import forget_the_real_clinic

forget_the_real_clinic()
os.environ["PATH"] = f"{Path(__file__).with_name('bin')}:{os.environ['PATH']}"
# Each process that the tests start keeps the memory that it frees, or glibc would ask anew for every large array.
os.environ |= {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
os.environ["IVFCLINIC_DATA"] = tempfile.mkdtemp(prefix="ivfclinic-tests-")
atexit.register(shutil.rmtree, os.environ["IVFCLINIC_DATA"], ignore_errors=True)

from ivfclinic.settings import *  # noqa: E402, F403
from ivfclinic.settings import DATA, DATABASES  # noqa: E402

# SQLite's is a file, so that threads really compete for it.
DATABASES["default"]["TEST"] = {
    "NAME": f"ivfclinic_test_{os.getpid()}" if os.environ.get("DATABASE_URL") else DATA / "test.sqlite3"
}
WHITENOISE_AUTOREFRESH = True  # or each test client would list every static file
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *global_settings.PASSWORD_HASHERS]
