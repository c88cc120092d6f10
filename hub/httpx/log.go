package httpx

import (
	"context"
	"log"
	"log/slog"
	"strings"
)

// ErrorLog is for an [net/http.Server]. A failed handshake, which any stranger
// can cause at will, is no warning.
func ErrorLog(to *slog.Logger) *log.Logger { return log.New(serverLog{to}, "", 0) }

type serverLog struct{ to *slog.Logger }

func (s serverLog) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), slog.LevelWarn
	if strings.HasPrefix(text, "http: TLS handshake error") {
		level = slog.LevelDebug
	}
	s.to.Log(context.Background(), level, text)
	return len(line), nil
}
