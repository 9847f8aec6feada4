def execute(db, sql, *values):
    with db:
        db.execute(sql, values)
