"""A made-up grocer whose customers' habits are known."""

import numpy as np
import pandas as pd

AISLES, SIZE, DAYS = 6, 20, 180
ITEMS = AISLES * SIZE
START = pd.Timestamp("2024-01-01")
WINTER, SUMMER = ITEMS, ITEMS + 1
"""Everyone's favourites: one in the first two months, and one in the last."""


def aisle(items):
    return np.asarray(items, int) // SIZE


def staple(customer):
    return customer % AISLES * SIZE + customer // AISLES % SIZE


def orders(customers=300):
    """Customer c shops in the aisle c % AISLES, and has their staple in most orders."""
    random, rows = np.random.default_rng(3), []
    for customer in range(customers):
        for day in np.sort(random.uniform(0, DAYS, 6)):
            basket = {*(customer % AISLES * SIZE + random.integers(SIZE, size=2)).tolist()}
            basket |= {staple(customer)} if random.random() < 0.8 else set()
            basket |= {WINTER} if day < 60 and random.random() < 0.4 else set()
            basket |= {SUMMER} if day > 120 and random.random() < 0.2 else set()
            order, at = f"A{len(rows)}", (START + pd.Timedelta(days=day)).round("s")
            rows += [(order, customer, item, at) for item in sorted(basket)]
    table = pd.DataFrame(rows, columns=["order_id", "user", "item", "time"])
    return table.sort_values(["time", "item"], ignore_index=True)
