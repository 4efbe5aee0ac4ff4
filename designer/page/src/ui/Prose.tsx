import { memo } from "react";
import Markdown from "react-markdown";

const ALLOWED = ["p", "code", "pre", "ul", "ol", "li", "em", "strong", "br"];

/** An operator's documentation. Never for what a model says of itself, which stays plain text. */
export const Prose = memo(({ text }: { text: string }) => {
  return (
    <div className="prose">
      <Markdown allowedElements={ALLOWED} unwrapDisallowed>
        {text}
      </Markdown>
    </div>
  );
});
