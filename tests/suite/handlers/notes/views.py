import contextlib

from django.contrib import messages
from django.db import DatabaseError, transaction
from django.http import JsonResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone

from .models import Note


def lets_it_raise(request):
    with transaction.atomic():
        Note.objects.create(text="a")
        Note.objects.create(text="b")
    return redirect("/")


def flashes(request):
    try:
        Note.objects.create(text="a")
    except DatabaseError:
        messages.error(request, "Your note is lost")
    return redirect("/")


def thanks_anyway(request):  # fails write.errors_surface
    with contextlib.suppress(DatabaseError):
        Note.objects.create(text="a")
    messages.success(request, "Thank you")
    return JsonResponse({"at": timezone.now()})


def reads_first(request):  # fails writer.waits_for_writer
    with transaction.atomic():
        Note.objects.exists() or Note.objects.create(text="a")
    return redirect("/")


VIEWS = [lets_it_raise, flashes, thanks_anyway, reads_first]
urlpatterns = [path(view.__name__, view) for view in VIEWS]
