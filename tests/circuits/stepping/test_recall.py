import numpy as np

import cosim as cs

GATE = """A capacitor that a switch charges in 100 ns and another empties in 300 ns, every 100 us
V1 supply 0 1
Vc control 0 PULSE(-1 1 10u 1u 1u 49u 100u)
S1 supply a control 0 up
S2 a 0 0 control down
C1 a 0 10n
B1 square 0 V=v(a)**2 ; which keeps the steps from being exact ones
.model up SW(ron=10 roff=1T)
.model down SW(ron=30 roff=1T)
"""


def test_an_edge_that_has_come_before_needs_no_failed_steps():
    sim = cs.loads(GATE)
    early = sim.run(1e-3).statistics["rejected_steps"]
    result = sim.run(1e-2)
    assert result.statistics["rejected_steps"] - early < 20  # in 200 edges
    since = (result.time - 10.5e-6) % 1e-4
    exact = np.where(since < 5e-5, -np.expm1(-since / 1e-7), np.exp(-abs(since - 5e-5) / 3e-7))
    assert np.abs(result["v(a)"] - exact).max() < 1e-3
