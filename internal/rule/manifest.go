package rule

import (
	"time"

	"tendril/internal/schedule"
	"tendril/nodeproto"
)

// CatalogOf is what a node's own reflexes may refer to. A zone that is unknown
// here is taken to be this machine's.
func CatalogOf(manifest *nodeproto.Manifest) Catalog {
	catalog := Catalog{Readings: map[string]Field{}, Zone: time.Local}
	if zone, err := time.LoadLocation(manifest.Zone); err == nil && manifest.Zone != "" {
		catalog.Zone = zone
	}
	if at := manifest.Position; at != nil {
		catalog.Position = &schedule.Position{Latitude: at[0], Longitude: at[1]}
	}
	for _, device := range manifest.Devices {
		for _, field := range device.Fields {
			catalog.Readings[device.ID+"."+field.Name] = Field{Type: field.Type, Fresh: time.Duration(device.StaleAfter)}
		}
	}
	return catalog
}
