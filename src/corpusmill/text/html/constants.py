"""Holds what stages need to know of HTML. It stands apart so that a run with no pages need not import the parser."""

DEEPEST = 1500  # a parser's time grows with the square of the depth
MOST_TAGS = 500_000
META_ROBOTS, META_TDM, LICENCE_URLS = "meta_robots", "meta_tdm_reservation", "license_urls"  # keys of the metadata
