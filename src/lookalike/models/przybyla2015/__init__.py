"""Przybyła and Teisseyre (2015): copy a similar author's labels, else predict from features."""
