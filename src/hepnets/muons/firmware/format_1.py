"""Students saved in format 1, whose pT word is pT / 0.5 GeV: one less than CMS's."""

from hepnets.data.rows import Columns
from hepnets.export.firmware.logic import traced
from hepnets.export.firmware.student import Student
from hepnets.export.firmware.wiring import Lookup
from hepnets.muons.firmware.pt_word import PT, STEP_GEV
from hepnets.muons.tracks import Tracks
from hepnets.training.streams import blockwise


class EarlyStudent(Student):
    """It predicts as it always did, but its circuit is exported with CMS's word."""

    @classmethod
    def of(cls, opened: Student) -> Student:
        return cls(opened.name, opened.ports, opened.logic, opened.examples, opened.circuit)

    @blockwise
    def predict(self, data: Tracks) -> Columns:
        columns = super().predict(data)
        return columns | {"pt": columns["pt"] + STEP_GEV}

    def for_export(self) -> Student:
        model = self.keras_model()
        for layer in model.layers:
            table = getattr(layer, "activation", None)
            if isinstance(table, Lookup) and table.values[-1] == PT.highest:
                table.values = [min(word + 1, PT.highest) for word in table.values]
        return Student(self.name, self.ports, traced(model), self.examples, model)
