//! Runs the evaluator component within limits.
