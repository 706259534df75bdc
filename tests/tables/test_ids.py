"""Ids that are added to a model take the places that a build would give them."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from recsys.tables.ids import UNKNOWN, Ids

whole = st.integers(0, 120).map(str)
any_kind = whole | st.text("ab0", min_size=1, max_size=3)
signed = st.integers(-60, 60).map(str)


@given(
    st.sampled_from([(whole, any_kind), (any_kind, any_kind), (signed, signed)]).flatmap(
        lambda kinds: st.tuples(st.lists(kinds[0]), st.lists(st.lists(kinds[1]), max_size=3))
    )
)
def test_added_ids_break_ties_as_built_ones_do(case):
    built, batches = case
    ids = Ids.of(built)
    for batch in batches:
        ids = ids.extended(batch)
    texts = [str(value) for value in ids.values.to_pylist()]
    assert ids.ranks.tolist() == Ids.of(built, *batches).positions(texts).tolist()
    asked = pa.array([*texts[-2:], "absent"])
    assert ids.positions(asked).tolist() == [*range(len(ids))[-2:], UNKNOWN]
