//! JSON and YAML text, equal to the official evaluator's to the byte.
