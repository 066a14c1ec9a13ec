"""From a finished corpus to token shards with the mixture asked for."""
