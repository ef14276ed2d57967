"""The maths of nearfit: arrays in, arrays out."""

# A public name can never change, and the core is used through the service.
__all__: list[str] = []
