package schedule

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // for machines that have no zone database
)

var (
	// zoneName leaves out files that only some machines have, such as "localtime" and "right/UTC".
	zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,30}(/[A-Z][\w+-]{0,30}){0,2}$`)
	initial  = regexp.MustCompile(`(^|[_-])[a-z]`)
	regions  = strings.Fields("Africa America Antarctica Asia Atlantic Australia Europe Indian Pacific")
)

// Zone returns a time zone by its IANA name.
func Zone(name string) (*time.Location, error) {
	if name == "Local" {
		return nil, fmt.Errorf(`%q could differ from peer to peer; name the zone, as in "Europe/Zurich"`, name)
	}
	if zone := load(name); zone != nil {
		return zone, nil
	}
	if near := nearZone(name); near != "" {
		return nil, fmt.Errorf("there is no time zone %.80q. Did you mean %q?", name, near)
	}
	return nil, fmt.Errorf(`there is no time zone %.80q; use a name from the IANA database, such as "UTC", "Europe/Zurich" or "America/New_York"`, name)
}

func load(name string) *time.Location {
	if !zoneName.MatchString(name) {
		return nil
	}
	zone, _ := time.LoadLocation(name) // nil if there is none
	return zone
}

// nearZone mends letter case, spaces, and a region that is wrong or missing.
func nearZone(name string) string {
	city := strings.ReplaceAll(strings.TrimSpace(name[strings.LastIndexByte(name, '/')+1:]), " ", "_")
	if upper := strings.ToUpper(city); load(upper) != nil {
		return upper
	}
	city = initial.ReplaceAllStringFunc(strings.ToLower(city), strings.ToUpper)
	for _, region := range regions {
		if load(region+"/"+city) != nil {
			return region + "/" + city
		}
	}
	return ""
}
