"""HTML to blocks of text.

`slim` drops all that a reader never sees, which is most of a page. lexbor then repairs the rest as a browser would and
writes it out with every tag balanced, so that `blocks` can walk it in one loop.
"""
