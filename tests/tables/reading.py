"""One table alone, read as a build reads it."""

from recsys.tables.columns import ITEMS, TAGS
from recsys.tables.files import open_sheet
from recsys.tables.items import items_table
from recsys.tables.options import DEFAULTS
from recsys.tables.read import read_interactions
from recsys.tables.tags import tags_table


def read_ratings(source, options=DEFAULTS):
    return read_interactions(source, options).ratings


def read_tags(source, options=DEFAULTS):
    return tags_table(open_sheet(source, TAGS, options))


def read_items(source, options=DEFAULTS):
    return items_table(open_sheet(source, ITEMS, options), {})[0]
