//! The expression language of `print`: parser, syntax tree, evaluator.
