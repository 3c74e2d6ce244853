from sidebandit.planning.ordering import resolutions, tally

__all__ = ["resolutions", "tally"]
