"""Stages that keep evaluations honest."""
