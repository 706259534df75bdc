"""The hybrid's constants. A model saves its own, so retuning one changes no existing model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hyperparameters:
    # The weights of a history
    half_lives: tuple[float, ...] = (6.0, 1.0)  # in items, of the short channels
    faintest: float = 0.01  # an item that has faded more leaves its channel
    strongest_dislike: float = -0.25
    strongest_event: float = 3.0

    # Fields
    most_terms: int = 40  # of an item, besides its tags
    prose_share: float = 2.0  # how much more words count than values, until audiences tell
    share_shrinkage: float = 20.0  # in items
    least_share: float = 0.05  # of the largest
    share_budget: float = 1e7  # multiplications

    # Signals from content
    tags_ridge: float = 3.0
    audience_tags_ridge: float = 8.0
    profile_items: int = 50
    profile_terms: int = 80
    rarity_power: float = 0.3  # of its frequency, by which a borrowed term is damped
    unshared_idf: float = 0.4  # a term of one item counts little, until a new item has it too
    mlt_neighbours: int = 20
    cosine_neighbours: int = 50
    topics: int = 192
    topic_steps: int = 3
    topic_items: int = 100  # of a user
    topic_terms: int = 150  # of a user
    own_profile_share: float = 0.3  # of an item's vector, against its audience's

    # Signals from interactions
    ease_ridge: float = 0.5
    ease_neighbours: int = 100
    joint_ridge: float = 4.0
    joint_tag_share: float = 0.9  # of an item's vector, against its users
    audience_shrinkage: float = 8.0  # an item with fewer users than this gets a short vector
    activity_power: float = 0.25  # of a user's activity, by which their interactions are damped
    next_half_life: float = 0.7  # in steps
    soon_half_life: float = 4.0
    transition_reach: float = 4.0  # in half-lives
    pair_shrinkage: float = 3.0  # as if an item had so many more users
    pair_power: float = 0.4
    together_half_life: float = 1.5  # in periods
    factors: int = 256
    items_per_factor: int = 16
    power_steps: int = 6
    factor_damping: float = (
        0.38  # the power of a user's and an item's count, by which each is damped
    )

    # The measure `related`
    related_neighbours: int = 100
    related_share: float = 0.3  # of the best entry in each table, beside the cosine of audiences
    least_agreement: float = 0.3
    least_evidence: float = 0.15  # an item counts as having at least this share of the fields
    support_shrinkage: float = 3.0  # in users
    rare_support: float = 0.15
    new_supports: tuple[float, float] = (0.4, 1.0)  # where no item is rated, and where all are

    # Regressions
    solver_steps: int = 10
    solver_tolerance: float = 1e-4  # of the squared residual, relative to its start
    tag_effect_damping: float = 2.0

    # The prior
    trend_half_lives: tuple[float, float, float] = (0.1, 0.5, 2.0)  # in periods
    trend_shrinkage: float = 1.0  # in users
    least_cold_audience: float = 0.2  # relative to the mean
    launch_shrinkage: float = 10.0  # in items
    launch_power: float = 1.6  # a logit is so many points of a score that tops a list
    tag_count_limit: float = 3.0  # in standard deviations

    # Repeats
    repeat_shrinkage: float = 3.0  # in events
    repeat_weight_shrinkage: float = 1.0
    repeat_half_life: float = 10.0  # in items

    # Learning the blend
    most_cases: int = 8000
    fewest_cases: int = 1000  # below this, cases of a worse kind are added
    first_cases: int = 1500
    hidden_share: float = 0.2  # of a sampled user's history
    hidden_steps: int = 3  # at most, of one that has an order
    hidden_item_shares: tuple[float, float] = (0.2, 0.4)  # the least and the most
    hidden_items: int = 200  # as near as those shares allow
    horizon_power: float = 2.0  # of its distance in steps, by which a hidden event is damped
    rated_candidates: int = 80
    unrated_candidates: int = 30
    sampled_candidates: int = 30
    signal_shrinkage: float = 0.05  # towards the defaults, which stand where little is hidden
    bucket_shrinkage: float = 0.1  # of the weights for rare and popular items, towards each other
    scale_shrinkage: float = 0.1
    least_of_content: float = 0.1  # of its default weight, so that a new item is always linked
    prior_shrinkage: float = 5.0
    loss_knee: float = 8.0  # the score above which the loss bends it
    loss_power: float = 0.5  # of a hidden item's probability
    cold_shrinkage: float = 100.0  # in items
    newton_steps: int = 12
    least_significance: float = 1.0  # in standard errors, for a change to what events count

    # When a rebuild learns the blend again
    relearning_change: float = 0.1  # the share of interactions, or of items' terms
    relearning_days: float = 3.5
    fewest_for_reuse: int = 50_000  # interactions

    # An item's audience
    audience_half_life: float = 6.0  # in periods, of what makes a user active
    audience_activity_power: float = 0.75

    # Predicted ratings
    rating_users: int = 2000  # whose hidden ratings weigh the parts
    bias_shrinkage: float = 5.0  # as if so many more ratings had the expected value
    part_shrinkage: float = 2.0
    audience_factors: int = 9
    opinion_factors: int = 16
    bias_spread: float = 0.3  # how far users are expected to differ along each factor
    popularity_spread: float = 0.08
    factor_spread: float = 0.25
    opinion_shrinkage: float = 10.0
    rating_neighbours: int = 80
    rating_ridge: float = 3.0
    rating_audience_share: float = 0.7  # of an item's vector, against opinions
    rating_tag_share: float = 0.8
    neighbour_shrinkage: float = 0.5
    drift_half_life: float = 8.0  # in items
    drift_shrinkage: float = 2.0

    # Budgets, which keep a build linear in the data
    most_neighbours: int = 200
    fewest_neighbours: int = 20
    to_rated: float = 1.5  # a blended row's most entries, in units of one signal's
    to_unrated: float = 0.75
    faintest_weight: float = 0.01  # of the length of its blended row
    table_budget: int = 20_000_000  # entries in one signal's table
    product_budget: float = 2e9  # multiplications in one sparse product
    regression_budget: float = 3e9  # entries of all candidates of all items
    longest_postings: int = 2048
    factored_items: int = 50_000
    most_topic_items: int = 200_000
    factored_terms: int = 20_000
    factored_entries: int = 2_000_000
    topic_entries: int = 200_000

    def neighbours(self, items: int) -> int:
        """How many entries each row of a signal's table may have."""
        affordable = self.table_budget // max(items, 1)
        return max(self.fewest_neighbours, min(self.most_neighbours, affordable))

    @property
    def profile_ridges(self) -> dict[str, float]:
        return {"tags": self.tags_ridge, "audience_tags": self.audience_tags_ridge}
