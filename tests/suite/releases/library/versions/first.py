from alembic import op
from library import IS_CARELESS

revision, down_revision = "first", None


def upgrade():
    op.execute(f"CREATE TABLE shelf (title{', year' * IS_CARELESS})")
