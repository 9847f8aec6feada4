from unittest import mock

from django.core.management import call_command
from django.test import RequestFactory

from .django_store import set_up, using
from .faults import brief_writer, confirm, kill_and_retry


def fill(path):
    from tests.models import Food

    with using(path):
        call_command("migrate", verbosity=0)
        Food.objects.create(name="apple").tags.add("red", "RED")


def merge(path):
    from django.contrib import admin
    from taggit.models import Tag

    with using(path):
        request = RequestFactory().post("/", {"new_tag_name": "red"})
        request.session = {"selected_tag_ids": str(Tag.objects.get(name="RED").pk)}
        request._messages = mock.Mock()
        admin.site.get_model_admin(Tag).merge_tags_view(request)


def create(path):
    from tests.serializers import TestModelSerializer

    with using(path):
        serializer = TestModelSerializer(data={"tags": ["1", "2", "3"]})
        serializer.is_valid(raise_exception=True)
        serializer.save()


def findings():
    yield "TagAdmin.merge_tags_view", "database is locked", brief_writer(fill, merge, "BEGIN")
    tags_of_each = """SELECT count(tag_id) FROM tests_testmodel AS model LEFT JOIN taggit_taggeditem
        ON object_id = model.id
        AND content_type_id IN (SELECT id FROM django_content_type WHERE model = 'testmodel')
        GROUP BY model.id"""
    seen = kill_and_retry(fill, create, 'INSERT INTO "taggit_taggeditem"', tags_of_each)
    yield "TaggitSerializer.create", r"\(0,\)", seen


set_up("tests.settings")
confirm(findings())
