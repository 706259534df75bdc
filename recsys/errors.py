"""Errors that a user can act on. Each message is one line that names the cause."""


class RecsysError(Exception):
    """The base of every error that recsys raises on purpose."""


class InputError(RecsysError, ValueError):
    """A file, option or query that cannot be used as it is."""


class UnknownIdError(RecsysError, LookupError):
    """A user or item that the model does not know."""


class AmbiguousTitleError(UnknownIdError):
    """Words that fit the titles of several items."""


class MissingDataError(RecsysError):
    """The model was built without the data that the question needs."""


class AccessError(RecsysError):
    """A caller without a token asked for what only one with a token may know."""


class ModelError(RecsysError):
    """A folder that is not a model, is damaged, or cannot be written."""


class ForeignIndexError(ModelError):
    """An index that another version of Lucene wrote, in a format that this one does not have."""


class EngineError(RecsysError):
    """Java, Solr or Dask could not do its part."""


class IgnoredItemsWarning(UserWarning):
    """A history or basket held items that the model does not know, and the rest were used."""
