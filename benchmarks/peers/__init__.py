"""The baselines that comity is measured beside."""
