"""Feature extractors: functions from a TokenizedCorpus to a FeatureMatrix."""
