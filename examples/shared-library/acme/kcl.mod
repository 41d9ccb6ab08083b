[package]
name = "acme"
version = "1.0.0"
