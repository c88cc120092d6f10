#!/usr/bin/env bash
# Installs Ollama, and a small chat model under the name tendril-test.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

conda ollama 'ollama=*=cpu*'
ln -sf "$PEERS/ollama/bin/ollama" "$PEERS/bin/ollama"

# ChatML, which both models were trained on, with tools in <tool_call> tags.
modelfile() {
	cat <<'EOF'
FROM ./weights
# Greedy even through /v1, which overrides the temperature.
PARAMETER top_k 1
PARAMETER num_predict 96
# Several threads spin waiting for each other when the cores are shared with other tests.
PARAMETER num_thread 1
PARAMETER stop <|im_end|>
TEMPLATE """<|im_start|>system
{{ or .System "Answer briefly." }}
{{- if .Tools }}

These tools are on offer:
{{- range .Tools }}
{{ json .Function }}
{{- end }}
To use one, write only this:
<tool_call>{"name": "TOOL", "arguments": {}}</tool_call>
{{- end }}<|im_end|>
{{ range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>{{ .Content }}</tool_response><|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}{{ end }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
"""
EOF
}

# download REPO DIR fetches a model from Hugging Face.
download() {
	local file
	for file in config.json generation_config.json tokenizer.json tokenizer_config.json model.safetensors; do
		curl -fsSL --retry 3 --create-dirs -o "$2/$file" "${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$file" || return
	done
}

export OLLAMA_MODELS=$PEERS/ollama-models
modelfile | cmp -s - "$OLLAMA_MODELS/Modelfile" && exit

debian curl ca-certificates
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT

repo=Qwen/Qwen2.5-0.5B-Instruct
if ! download "$repo" "$work/weights"; then
	echo "$repo is not available; taking a smaller model" >&2
	repo=HuggingFaceTB/SmolLM2-135M-Instruct
	download "$repo" "$work/weights"
fi

# Importing needs a server. Port 0 keeps it clear of one that is running already.
HOME=$work OLLAMA_HOST=127.0.0.1:0 OLLAMA_NO_CLOUD=1 "$PEERS/bin/ollama" serve >"$work/log" 2>&1 &
for _ in {1..300}; do
	address=$(grep -soP 'Listening on \K[0-9.:]+' "$work/log") && break
	sleep 0.1
done
modelfile >"$work/Modelfile"
if [ -z "$address" ] || ! OLLAMA_HOST=$address "$PEERS/bin/ollama" create tendril-test -f "$work/Modelfile" >>"$work/log" 2>&1; then
	tail -n 30 "$work/log" >&2
	exit 1
fi
echo "$repo" >"$OLLAMA_MODELS/source"
mv "$work/Modelfile" "$OLLAMA_MODELS/Modelfile"
echo "imported $repo as tendril-test"
