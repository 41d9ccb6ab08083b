# Stands in for the `k8s` package, which the tests may not download. It has only the fields that the examples use.
[package]
name = "k8s"
version = "1.31"
