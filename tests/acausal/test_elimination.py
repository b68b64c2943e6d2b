import casadi

from acausal import assemble
from tests.benchmarks.bench_scaling import gears


def test_the_equations_of_a_rigid_train_grow_no_faster_than_it():
    def size(parts):
        return casadi.n_nodes(assemble(gears(parts)[0])._simulator.dae.values)

    assert size(240) < 5 * size(60)
