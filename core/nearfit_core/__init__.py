"""The maths of nearfit: arrays in, arrays out."""
