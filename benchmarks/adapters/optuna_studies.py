"""Optuna's storage of studies, which uses SQLAlchemy and Alembic."""

# Optuna imports these when a storage is opened, which `probe` points out.
import alembic  # noqa: F401
import optuna
import sqlalchemy.orm  # noqa: F401

optuna.logging.set_verbosity(optuna.logging.WARNING)


class Studies:
    def __init__(self, directory):
        self.storage = optuna.storages.RDBStorage(f"sqlite:///{directory}/studies.db")

    def write(self, key):
        optuna.create_study(storage=self.storage, study_name=key)

    def keys(self):
        return optuna.get_all_study_names(self.storage)

    def close(self):
        self.storage.remove_session()
        self.storage.engine.dispose()
