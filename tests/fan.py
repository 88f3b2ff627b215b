import cosim as cs


class FanData(cs.UserData):
    current: float = cs.to_physics(unit="A")
    spin_rate: float = cs.to_circuit(unit="rad/s", smooth=True)


class FanWinding(cs.CircuitLogic):
    plus: cs.Pin
    minus: cs.Pin
    coil: cs.Branch
    user_data: FanData
    resistance: float = cs.param(unit="ohm")
    inductance: float = cs.param(unit="H", default=1e-3)
    ke: float = cs.param(unit="V*s/rad")

    def pre_step(self, circuit):
        self.user_data.current = circuit.current(self.coil)

    def step(self, circuit):
        back_emf = self.ke * self.user_data.spin_rate
        circuit.stamp_winding(
            self.coil, self.plus, self.minus, self.resistance, self.inductance, back_emf
        )


class FanRotor(cs.ComponentLogic):
    joint: cs.Rigidbody
    user_data: FanData
    kt: float = cs.param(unit="N*m/A")
    drag: float

    def physics_update(self, delta):
        speed = self.joint.spin_rate
        self.joint.apply_torque(self.kt * self.user_data.current - self.drag * speed * abs(speed))

    def after_physics(self):
        self.user_data.spin_rate = self.joint.spin_rate


class Fan(cs.Component):
    circuit_logic = FanWinding
    component_logic = FanRotor
