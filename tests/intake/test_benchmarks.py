from benchmarks import dead_sensors, intake


def test_one_dead_sensor_neither_stops_diagnosis_nor_looks_like_a_process_fault(data_dir):
    whole, silent, frozen = dead_sensors.measure(quick=True)
    assert whole.accuracy > 80
    for damaged in silent, frozen:
        assert damaged.accuracy > whole.accuracy - 3
        assert damaged.process_alarms <= whole.process_alarms + 1
    assert silent.sensor_alarms <= whole.sensor_alarms + 1
    assert frozen.sensor_alarms > 95


def test_the_speed_benchmark_loses_no_row():
    assert len(intake.live_costs(20)) == 5
    assert intake.file_costs(2000, messy=True)[0] == "2,000"
