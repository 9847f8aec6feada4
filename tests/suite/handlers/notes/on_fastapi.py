import uuid
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException
from sqlalchemy import exc
from sqlalchemy.orm import Session

from .orm import Item

api = FastAPI()


def get_session():
    with Session(api.state.engine) as session:
        yield session


SessionDep = Annotated[Session, Depends(get_session)]


@api.post("/answers_503")
def answers_503(session: SessionDep):
    try:
        session.add(Item(name="a"))
        session.commit()
    except exc.OperationalError:
        raise HTTPException(503) from None
    return {"request": uuid.uuid4()}


@api.post("/answers_as_usual")
def answers_as_usual(session: SessionDep):  # fails write.errors_surface
    try:
        session.add(Item(name="a"))
        session.commit()
    except exc.OperationalError:
        session.rollback()
    return {"request": uuid.uuid4()}


@api.post("/forgets_to_answer")
async def forgets_to_answer(session: SessionDep):  # fails write.errors_surface
    try:
        session.add(Item(name="a"))
        session.commit()
        return {"ok": True}
    except exc.OperationalError:
        session.rollback()
