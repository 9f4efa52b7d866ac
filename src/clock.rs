//! The run's clock, which can skip a provider's sleeps.
