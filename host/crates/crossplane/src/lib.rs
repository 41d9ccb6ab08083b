//! Crossplane's messages, and function-kcl's rules from request to response.
