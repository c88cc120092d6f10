package llmtest_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
)

// Our client shares its wire types with this server, so a wrong field name would
// go unseen between them. The official client shares nothing.
func TestOfficialClientAgrees(t *testing.T) {
	reply := llmtest.Call("fan", `{"on":true}`)
	reply.Text, reply.Usage = "On it, boss.", llm.Usage{Input: 5, Output: 3}
	server := llmtest.Start(t, func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if len(req.Tools) == 0 {
			return llm.Reply{}, errors.New("as scripted")
		}
		return reply, nil
	})
	client := openai.NewClient(option.WithBaseURL(server.URL), option.WithAPIKey("any"), option.WithMaxRetries(0))
	params := openai.ChatCompletionNewParams{
		Model: "scripted",
		Messages: []openai.ChatCompletionMessageParamUnion{
			openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
				openai.TextContentPart("look"),
				openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: "data:image/png;base64,cG5n"}),
			}),
			openai.ToolMessage("done", "earlier"),
		},
		Tools:         []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "fan"})},
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}

	whole, err := client.Chat.Completions.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	var streamed openai.ChatCompletionAccumulator
	stream := client.Chat.Completions.NewStreaming(t.Context(), params)
	for stream.Next() {
		streamed.AddChunk(stream.Current())
	}
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	for _, got := range []*openai.ChatCompletion{whole, &streamed.ChatCompletion} {
		choice := got.Choices[0]
		call := choice.Message.ToolCalls[0]
		if choice.Message.Content != reply.Text || choice.FinishReason != "tool_calls" || got.Usage.PromptTokens != 5 || got.Usage.CompletionTokens != 3 ||
			(llm.ToolCall{ID: call.ID, Name: call.Function.Name, Args: call.Function.Arguments}) != reply.Calls[0] {
			t.Errorf("got %+v", got)
		}
	}
	req := server.Requests()[1]
	if m := req.Messages[0]; m.Text != "look" || string(m.Images[0].Data) != "png" || req.Messages[1].CallID != "earlier" || req.Tools[0].Name != "fan" {
		t.Errorf("the script got %+v", req)
	}

	params.Tools = nil
	_, err = client.Chat.Completions.New(t.Context(), params)
	if failure, ok := errors.AsType[*openai.Error](err); !ok || failure.StatusCode != http.StatusInternalServerError || failure.Message != "as scripted" {
		t.Errorf("a script's error gave %v", err)
	}
	if models, err := client.Models.List(t.Context()); err != nil || models.Data[0].ID != "scripted" {
		t.Errorf("models = %+v, %v", models, err)
	}
}
