import numpy
import squares

values = numpy.arange(1000.0)
squares.in_place(values)
assert (values == numpy.arange(1000.0) ** 2).all()
squares.say_ok_later()
