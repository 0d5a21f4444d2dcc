"""The numbers that are set by hand in forming products. All others are learned, and stand in a model folder."""

PLAUSIBLE = -2.5  # log-odds: a weaker edge only counts against a link, and neither makes one nor is a rival
LOWEST_EDGE, HIGHEST_EDGE = -10.0, 14.0  # log-odds past which an edge says no more
MOST_EDGES = 48  # that are kept of an offer
LARGE = 32  # offers: a larger product is not dissolved, and is judged by a sample
MOST_ROUNDS = 12  # in which a neighbourhood may grow
RIVAL_REACH = 2.0  # log-odds within which a rival starts to count
TOO_CLOSE = 1.0  # log-odds within which a rival that differs holds a match back
SAME_SHOP = 5.0  # log-odds by which an unlikely product ranks lower if it has an offer of the shop already
SURE_EDGE = 3.0  # log-odds from which two offers of one shop count as one thing listed twice
USUAL_RELISTING = 0.003  # the share of its offers that a shop is taken to list twice, until its own counts say more
FEW_OFFERS = 50  # of a shop, below which its own counts say little
RELISTING_PRICE_GAP = 0.1  # between two listings of one thing with no model code, as a share of the price
NOTABLE_DENSITY = 0.01  # by which a picture's local density must grow for its edges to be scored again
SAME_ITEM_COSINE = 0.6  # between an offer's old and new title, for a verdict to outlast the edit
