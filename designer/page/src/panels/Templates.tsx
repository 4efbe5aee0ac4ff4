import { Download, FolderOpen, Pencil, Plus, Shapes, Trash2 } from "lucide-react";
import { importTemplate, saveTemplate } from "../dialogs/filing";
import { edit, goTo } from "../state/model";
import { useStore } from "../state/store";
import { Button, Empty, IconButton } from "../ui/controls";
import { addAfterSelection } from "./editing";
import { draggable } from "./Palette";

export function Templates() {
  const templates = useStore((state) => state.status.templates);
  return (
    <div className="scrolls">
      {templates.map((name) => (
        <div key={name} className="template" {...draggable(name)}>
          <b title={name}>{name.replace(/^local\./, "")}</b>
          <IconButton icon={Plus} label={`Add ${name}`} onClick={() => addAfterSelection(name)} />
          <IconButton
            icon={Pencil}
            label={`Edit ${name}`}
            onClick={() => goTo([{ title: name, scope: name }])}
          />
          <IconButton
            icon={Download}
            label={`Save ${name} to a file`}
            onClick={() => saveTemplate(name)}
          />
          <IconButton
            icon={Trash2}
            label={`Remove ${name}`}
            onClick={() => edit(`Remove ${name}`, { do: "remove_template", name })}
          />
        </div>
      ))}
      {!templates.length && (
        <Empty icon={Shapes} title="No templates yet">
          Select some nodes with Shift and a drag, and press Ctrl G.
        </Empty>
      )}
      <div className="actions padded">
        <Button icon={FolderOpen} onClick={importTemplate}>
          Import a template
        </Button>
      </div>
    </div>
  );
}
